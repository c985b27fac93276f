"""The command line: a thin call of each public function."""
