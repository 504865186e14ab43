"""The process that sends one notification, described as JSON on its standard input."""

import json
import os
import sys

NOT_SENT = 1
INVALID_URL = 3
_KINDS = {"info": "info", "warning": "warning", "error": "failure"}


def main() -> int:
    os.nice(10)
    from apprise import Apprise, NotifyFormat, NotifyType

    job = json.load(sys.stdin)
    services = Apprise()
    if not services.add([job["url"]]):
        return INVALID_URL
    kind = NotifyType(_KINDS[job["level"]])
    sent = services.notify(job["body"], job["title"], kind, NotifyFormat.TEXT)
    return 0 if sent else NOT_SENT


if __name__ == "__main__":
    sys.exit(main())
