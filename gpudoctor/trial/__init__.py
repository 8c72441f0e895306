"""Run a cell with its training cut short, repair what fails, and put everything back."""
