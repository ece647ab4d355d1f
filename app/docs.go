package app

import (
	"github.com/danielgtaylor/huma/v2"
	"github.com/spf13/cobra"

	"doorstep/handlers"
)

func (s *Server) addDocs(document *huma.OpenAPI) {
	handlers.MountDocs(s.http, document, handlers.BasePathOf(s.URL()))
}

func openAPICommand() *cobra.Command {
	return &cobra.Command{
		Use:     "openapi",
		Short:   "Print the API's OpenAPI document, as served at /openapi.json",
		Example: "  doorstep openapi > openapi.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return handlers.WriteDocument(cmd.OutOrStdout())
		},
	}
}
