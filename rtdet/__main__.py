from rtdet.cli import main

main()
