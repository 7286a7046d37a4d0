"""What a correct server answers, on every transport and in every revision."""
