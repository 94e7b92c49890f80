"""The sections of a regression report, in folders by job. `contents` lists them."""
