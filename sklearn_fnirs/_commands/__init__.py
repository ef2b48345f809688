"""The parts of the command. Heavy imports wait until one runs, so --help is quick."""
