"""The `sal-ros` command. Only this package exits; heavy imports wait until a command needs them."""
