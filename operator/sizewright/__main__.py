from sizewright.cli.main import main

main()
