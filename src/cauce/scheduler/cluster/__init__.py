"""What a scheduler adds on a shared store, where its workers may be on other machines."""
