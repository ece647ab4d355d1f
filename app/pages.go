package app

func (s *Server) addPages(Role) {}
