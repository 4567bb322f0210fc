"""The ways of finding a heaviest member. A family picks one, and several families share each."""
