"""What two or more causes of this family use."""
