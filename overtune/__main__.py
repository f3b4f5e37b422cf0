from overtune.cli import main

main()
