"""The maths of learning, shared by both engines."""
