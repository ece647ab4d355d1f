package app

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const (
	devApp       = "demo"
	devEndpoints = "/v1/apps/" + devApp + "/webhook-endpoints"
)

var errConflict = errors.New("conflict")

// A devAPI calls the server as any client would.
type devAPI struct{ url, key string }

// seedDev makes sure that the demo app exists, with an active endpoint at this run's receiver.
func seedDev(ctx context.Context, serverURL string, keys devKeys, receiverURL string) error {
	api := devAPI{url: serverURL, key: keys.Admin}
	// The second call matters only if the app was deleted and its organisation kept.
	for _, path := range []string{"/v1/orgs", "/v1/orgs/" + devApp + "/apps"} {
		err := api.call(ctx, http.MethodPost, path, map[string]string{"id": devApp, "name": "Demo"}, nil)
		if err != nil && !errors.Is(err, errConflict) {
			return err
		}
	}
	id, err := api.receiverEndpoint(ctx)
	if err != nil {
		return err
	}
	if id == "" {
		endpoint := map[string]string{"url": receiverURL, "secret": keys.Endpoint, "description": "The built-in receiver of doorstep dev"}
		return api.call(ctx, http.MethodPost, devEndpoints, endpoint, nil)
	}
	// The secret is put back in case the user tried rotating it.
	rotation := struct {
		Secret  string `json:"secret"`
		Overlap int    `json:"overlap_seconds"`
	}{Secret: keys.Endpoint}
	if err := api.call(ctx, http.MethodPost, devEndpoints+"/"+id+"/rotate-secret", rotation, nil); err != nil {
		return err
	}
	return api.call(ctx, http.MethodPatch, devEndpoints+"/"+id, map[string]string{"url": receiverURL, "status": "active"}, nil)
}

// receiverEndpoint returns the id of the endpoint that led to an earlier run's receiver, if there is one.
func (api devAPI) receiverEndpoint(ctx context.Context) (string, error) {
	var page struct {
		Data []struct {
			ID  string `json:"id"`
			URL string `json:"url"`
		} `json:"data"`
	}
	if err := api.call(ctx, http.MethodGet, devEndpoints+"?limit=200", nil, &page); err != nil {
		return "", err
	}
	for _, endpoint := range page.Data {
		if strings.HasSuffix(endpoint.URL, devReceiverPath) {
			return endpoint.ID, nil
		}
	}
	return "", nil
}

func (api devAPI) call(ctx context.Context, method, path string, request, answer any) error {
	var body bytes.Buffer
	if request != nil {
		if err := json.NewEncoder(&body).Encode(request); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, api.url+path, &body)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+api.key)
	req.Header.Set("Content-Type", "application/json")
	resp, err := ownServerClient().Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	switch {
	case err != nil:
		return err
	case resp.StatusCode == http.StatusConflict:
		return fmt.Errorf("%s %s: %w: %s", method, path, errConflict, text)
	case resp.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s %s: %s: %s", method, path, resp.Status, text)
	case answer == nil:
		return nil
	}
	return json.Unmarshal(text, answer)
}
