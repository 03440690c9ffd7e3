"""A module for each library that vit22 is compared with. Each runs in a process of its own."""
