package app

func (s *Server) addMetrics() {}
