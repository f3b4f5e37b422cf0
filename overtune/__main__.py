from overtune.cli.main import main

main()
