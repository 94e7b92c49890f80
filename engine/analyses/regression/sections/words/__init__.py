"""What the sections call a part, a ratio, a comparison and a formula."""
