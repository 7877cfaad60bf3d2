from kubewright.cli.main import main

main()
