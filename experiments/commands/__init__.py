"""A module per subcommand of `pocml`, each with `add_arguments(parser)` and `main(arguments)`."""
