package ops

import (
	"context"

	"doorstep/models"
	"doorstep/sdk/webhook"
)

// EndpointsWithTextSecrets returns an app's endpoints whose secret is plain text, and not whsec_ and base64.
func (s *Service) EndpointsWithTextSecrets(ctx context.Context, c Caller, appID string) (found []*models.Endpoint, err error) {
	for request := (models.PageRequest{Limit: models.MaxPageSize}); ; {
		page, err := s.Endpoints(ctx, c, appID, "", request)
		if err != nil {
			return nil, err
		}
		for _, endpoint := range page.Data {
			secret, err := s.rules.Keyring.Open(endpoint.SealedFor, endpoint.SealedSecret)
			// One that cannot be read signs nothing, which its deliveries report.
			if _, encoded := webhook.Key(secret); err == nil && !encoded {
				found = append(found, endpoint)
			}
		}
		if page.NextCursor == nil {
			return found, nil
		}
		request.Cursor = *page.NextCursor
	}
}
