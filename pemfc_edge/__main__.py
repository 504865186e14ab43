from pemfc_edge.cli import main

main()
