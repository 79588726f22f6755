"""Routes on which the guard does its work for a model that it did not call just now."""
