from argusweb.cli import main

main()
