"""Internal: ordered steps from what usage asks for to what is proposed."""
