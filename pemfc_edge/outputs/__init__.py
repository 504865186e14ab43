"""Where the monitor's verdict goes: log, relays, MQTT and notifications."""
