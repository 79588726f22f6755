from eval_suite.cli import main

main()
