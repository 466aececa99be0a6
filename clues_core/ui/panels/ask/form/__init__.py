"""The form in which a draft's definition is built or edited."""
