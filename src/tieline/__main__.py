from tieline.api.cli import main

main()
