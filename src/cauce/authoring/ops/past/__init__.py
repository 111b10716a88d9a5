"""What an instance knows of earlier runs and materializations."""
