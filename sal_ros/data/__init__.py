"""The plain data that passes between the stages, and that users get back."""
