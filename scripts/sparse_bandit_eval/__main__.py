from sparse_bandit_eval.cli import main

main()
