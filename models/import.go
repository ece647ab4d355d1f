package models

import (
	"cmp"
	"slices"
)

// MaxImportLines is how many lines one call can import.
const MaxImportLines = 1000

// An ImportLine is an endpoint, with the organisation and the app that it belongs to.
type ImportLine struct {
	Org     string  `json:"org" pattern:"^[A-Za-z0-9_-]{1,64}$" doc:"Created, with its first app, if it does not exist." example:"acme"`
	OrgName *string `json:"org_name,omitempty" maxLength:"255" example:"Acme Ltd"`
	App     string  `json:"app,omitempty" pattern:"^[A-Za-z0-9_-]{1,64}$" doc:"Created if it does not exist; org by default." example:"acme"`
	ID      string  `json:"id" pattern:"^[A-Za-z0-9_-]{1,64}$" doc:"The endpoint's id within its app." example:"billing"`
	EndpointChange

	// Fault is what is known to be wrong with the line, and Target its URL as the guard gave it.
	Fault  error   `json:"-"`
	Target *Target `json:"-"`
}

// An EndpointName tells an endpoint from those of other apps.
type EndpointName struct{ App, ID string }

func (n EndpointName) String() string { return n.ID + " of the app " + n.App }

// Endpoint names the line's endpoint.
func (l *ImportLine) Endpoint() EndpointName {
	return EndpointName{App: cmp.Or(l.App, l.Org), ID: l.ID}
}

// CheckIDs refuses a line whose ids are missing or not valid.
func (l *ImportLine) CheckIDs() error {
	return cmp.Or(checkID("org", l.Org), checkID("app", l.Endpoint().App), checkID("id", l.ID))
}

// An ImportResult is what a line did, or would do. It holds no secret.
type ImportResult struct {
	Effect           Effect `json:"effect" enum:"created,changed,unchanged,refused" doc:"On its endpoint."`
	Code             string `json:"code,omitempty" doc:"Why it is refused, as in a Problem." example:"validation_failed"`
	Detail           string `json:"detail,omitempty" doc:"The cause of the refusal, for people." example:"url is required"`
	OrgCreated       bool   `json:"org_created,omitempty" doc:"With a first app of the same id."`
	OrgRenamed       bool   `json:"org_renamed,omitempty"`
	AppCreated       bool   `json:"app_created,omitempty" doc:"Other than an organisation's first."`
	SecretGenerated  bool   `json:"secret_generated,omitempty" doc:"The line gave none. It is not shown; rotate it to get one."`
	SecretKept       bool   `json:"secret_kept,omitempty" doc:"The endpoint has another secret than the line's, and keeps it."`
	LeftAutoDisabled bool   `json:"left_auto_disabled,omitempty" doc:"Doorstep had turned the endpoint off, and it stays off."`
}

// An Inventory is what exists of the things that some lines name. Putting a line replaces entries and alters none,
// so a copy of the maps shows what changed. What is new has no PK.
type Inventory struct {
	Defaults  Policy
	Formats   []string
	Orgs      map[string]*Org
	Apps      map[string]*App
	Endpoints map[EndpointName]*Endpoint
	// EndpointCounts are by organisation, for those that the lines would add to.
	EndpointCounts map[string]int
}

// Put does to the inventory what the PUTs of a line's organisation and endpoint would. A refusal changes nothing.
func (in *Inventory) Put(rules EndpointRules, line *ImportLine) (result ImportResult, err error) {
	name := line.Endpoint()
	storedOrg, storedApp := in.Orgs[line.Org], in.Apps[name.App]
	if storedApp != nil && storedApp.OrgID != line.Org {
		return result, Conflict("already_exists", "the app %q belongs to another organisation, %q", name.App, storedApp.OrgID)
	}
	org, err := in.orgOf(line)
	if err != nil {
		return result, err
	}
	put, err := rules.Put(in.Endpoints[name], NewEndpoint{ID: line.ID, EndpointChange: line.EndpointChange}, line.Target)
	if err != nil {
		return result, err
	}
	if format := put.Endpoint.Format; format != nil && !slices.Contains(in.Formats, *format) {
		return result, ErrNoSuchFormat
	}
	if put.Effect == Created {
		if err := org.CheckRoom(in.EndpointCounts[org.ID]); err != nil {
			return result, err
		}
		in.EndpointCounts[org.ID]++
	}
	in.Orgs[org.ID] = org
	in.Endpoints[name] = put.Endpoint
	if storedOrg == nil {
		in.Apps[org.ID] = org.FirstApp()
	}
	appCreated := in.Apps[name.App] == nil
	if appCreated {
		in.Apps[name.App] = &App{ID: name.App, Name: name.App, OrgID: org.ID}
	}
	return ImportResult{
		Effect:           put.Effect,
		OrgCreated:       storedOrg == nil,
		OrgRenamed:       storedOrg != nil && storedOrg.Name != org.Name,
		AppCreated:       appCreated,
		SecretGenerated:  put.Effect == Created && line.Secret == nil,
		SecretKept:       put.SecretKept,
		LeftAutoDisabled: put.Endpoint.Status == AutoDisabled,
	}, nil
}

// orgOf returns a line's organisation as the line would leave it.
func (in *Inventory) orgOf(line *ImportLine) (*Org, error) {
	if err := CheckText("org_name", valueOr(line.OrgName, ""), maxNameLength); err != nil {
		return nil, err
	}
	change := OrgChange{Name: line.OrgName}
	if stored := in.Orgs[line.Org]; stored != nil {
		org := *stored
		return &org, org.Apply(change)
	}
	if app := in.Apps[line.Org]; app != nil {
		return nil, Conflict("already_exists",
			"the organisation %q cannot be created: the id of its first app is taken in the organisation %q", line.Org, app.OrgID)
	}
	org, err := NewOrg{ID: line.Org, OrgChange: change}.Org()
	if err != nil {
		return nil, err
	}
	org.Policy = org.Over(in.Defaults)
	return org, nil
}
