from reins.cli.app import main

main()
