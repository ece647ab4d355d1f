package app

import "github.com/danielgtaylor/huma/v2"

func (s *Server) addDocs(*huma.OpenAPI) {}
