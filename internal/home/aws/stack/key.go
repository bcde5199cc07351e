package stack

// KeyParameter names the key that seals the stack's data, in Parameter Store.
func (s *Settings) KeyParameter() string { return "/stile/" + s.Own + "key" }
