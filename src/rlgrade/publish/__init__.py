"""What is given to learners: the handout and the lessons' site."""
