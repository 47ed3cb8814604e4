from okm.cli import main

main()
