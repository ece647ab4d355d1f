package handlers

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humafiber"
	"github.com/gofiber/fiber/v2"
	"github.com/oapi-codegen/nullable"

	"doorstep/internal/parse"
	"doorstep/models"
	"doorstep/ops"
)

// requestTimeout bounds an operation. One that waits on purpose gets more.
const requestTimeout = 30 * time.Second

var (
	optionalInt    = reflect.TypeFor[nullable.Nullable[int]]()
	optionalBool   = reflect.TypeFor[nullable.Nullable[bool]]()
	optionalString = reflect.TypeFor[nullable.Nullable[string]]()
)

type api struct {
	huma huma.API
	ops  *ops.Service
	// Publishing has an intake of its own, so that no customer's uploads can keep the product's events out.
	intake, eventIntake intake
	outflow             *outflow
}

// MountAPI adds the REST API to a server, and returns its OpenAPI document.
func MountAPI(server *fiber.App, service *ops.Service) *huma.OpenAPI {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	schemas.RegisterTypeAlias(optionalInt, reflect.TypeFor[*int]())
	schemas.RegisterTypeAlias(optionalString, reflect.TypeFor[*string]())
	schemas.RegisterTypeAlias(reflect.TypeFor[nullable.Nullable[models.OAuth2]](), reflect.TypeFor[models.OAuth2]())
	schemas.RegisterTypeAlias(reflect.TypeFor[nullable.Nullable[models.TLS]](), reflect.TypeFor[models.TLS]())
	schemas.RegisterTypeAlias(optionalBool, reflect.TypeFor[*bool]())
	document := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info:    &huma.Info{Title: "Doorstep", Version: "1"},
		Components: &huma.Components{
			Schemas:         schemas,
			SecuritySchemes: map[string]*huma.SecurityScheme{"key": {Type: "http", Scheme: "bearer"}},
		},
		Security: []map[string][]string{{"key": {}}},
	}
	a := &api{ops: service, intake: newIntake(otherIntake), eventIntake: newIntake(eventIntake), outflow: newOutflow(), huma: humafiber.NewV2(server, huma.Config{
		OpenAPI:       document,
		Formats:       map[string]huma.Format{"application/json": {Marshal: encode}, "json": {Marshal: encode}},
		DefaultFormat: "application/json",
	})}
	a.eventRoutes()
	a.deliveryRoutes()
	a.bulkRoutes()
	a.endpointRoutes()
	a.importRoutes()
	a.orgRoutes()
	a.keyRoutes()
	acceptSlashesInTypes(server)
	a.catalogueRoutes()
	a.formatRoutes()
	a.installationRoutes()
	a.portalRoutes()
	a.auditRoutes()
	return document
}

// A route is an operation of the API with its access rule.
type route struct {
	id, tag, summary string
	// at is the method and the path.
	at     string
	action ops.Action
	// status is that of success, if not 200.
	status int
	// errors are the statuses particular to the route.
	errors []int
	limit  *bodyLimit
	// waits is how much longer than requestTimeout it may take.
	waits time.Duration
}

// A call is a request that has passed its route's access rule.
type call struct {
	context.Context
	caller ops.Caller
}

// none stands for the parameters, body or result that a route does not have.
type none struct{}

type reply[Result any] struct{ Body Result }

// admission is what guard hands to a route's handler.
type admission struct {
	caller ops.Caller
	query  url.Values
	body   []byte
}

type admissionKey struct{}

// add registers a route that has a result.
func add[Params, Body, Result any](a *api, r route, handle func(call, *Params, Body) (Result, error)) {
	register(a, r, func(c call, params *Params, body Body) (*reply[Result], error) {
		result, err := handle(c, params, body)
		return &reply[Result]{result}, err
	})
}

type putReply[Result any] struct {
	Status int
	Body   Result
}

// addPut registers a route that answers 201 if it created its subject, and else 200.
func addPut[Params, Body, Result any](a *api, r route, handle func(call, *Params, Body) (result Result, created bool, err error)) {
	register(a, r, func(c call, params *Params, body Body) (*putReply[Result], error) {
		result, created, err := handle(c, params, body)
		if created {
			return &putReply[Result]{http.StatusCreated, result}, err
		}
		return &putReply[Result]{http.StatusOK, result}, err
	})
	_, path, _ := strings.Cut(r.at, " ")
	responses := a.huma.OpenAPI().Paths[path].Put.Responses
	responses["201"] = &huma.Response{Description: http.StatusText(http.StatusCreated), Content: responses["200"].Content}
}

// addDelete registers a route that answers 204.
func addDelete[Params any](a *api, r route, handle func(call, *Params) error) {
	r.status = http.StatusNoContent
	register(a, r, func(c call, params *Params, _ none) (*none, error) { return nil, handle(c, params) })
}

func register[Params, Body, Output any](a *api, r route, handle func(call, *Params, Body) (*Output, error)) {
	operation := a.operation(r)
	if r.action == ops.Publish {
		a.addTracing(&operation)
	}
	hasBody := reflect.TypeFor[Body]() != reflect.TypeFor[none]()
	if hasBody {
		operation.Errors = append(operation.Errors, http.StatusBadRequest, http.StatusRequestEntityTooLarge)
	}
	huma.Register(a.huma, operation, func(ctx context.Context, params *Params) (output *Output, err error) {
		admitted, _ := ctx.Value(admissionKey{}).(admission)
		var body Body
		err = models.ReadQuery(admitted.query, params)
		if err == nil && hasBody {
			err = decode(admitted.body, &body)
		}
		if err == nil {
			output, err = handle(call{ctx, admitted.caller}, params, body)
		}
		if err != nil {
			return nil, problemOf(a.ops.ExplainContext(ctx, err))
		}
		return output, nil
	})
	if hasBody {
		a.documentBody(operation, reflect.TypeFor[Body]())
	}
}

// documentBody comes after registering, or huma would read the body a second time.
func (a *api) documentBody(operation huma.Operation, body reflect.Type) {
	document := a.huma.OpenAPI()
	schema := document.Components.Schemas.Schema(body, true, "")
	path := document.Paths[operation.Path]
	documented := map[string]*huma.Operation{http.MethodPost: path.Post, http.MethodPut: path.Put, http.MethodPatch: path.Patch}[operation.Method]
	documented.RequestBody = &huma.RequestBody{
		Required: len(document.Components.Schemas.SchemaFromRef(schema.Ref).Required) > 0,
		Content:  map[string]*huma.MediaType{"application/json": {Schema: schema}},
	}
}

func (a *api) operation(r route) huma.Operation {
	method, path, _ := strings.Cut(r.at, " ")
	statuses := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusUnprocessableEntity, http.StatusServiceUnavailable}
	statuses = append(statuses, r.errors...)
	if slices.Contains(r.action.Roles(), models.RoleCustomer) {
		statuses = append(statuses, http.StatusTooManyRequests)
	}
	if strings.Contains(path, "{") {
		statuses = append(statuses, http.StatusNotFound)
	}
	roles := strings.Trim(strings.ReplaceAll(fmt.Sprint(r.action.Roles()), " ", ", "), "[]")
	return huma.Operation{
		OperationID: r.id, Tags: []string{r.tag}, Summary: r.summary, Description: "Roles: " + roles + ".",
		Method: method, Path: path, DefaultStatus: r.status, Errors: statuses,
		Middlewares: huma.Middlewares{a.guard(r)},
	}
}

// guard applies a route's access rule before anything else is read, and then takes the query and the body.
func (a *api) guard(r route) func(huma.Context, func(huma.Context)) {
	limit := defaultLimit
	if r.limit != nil {
		limit = *r.limit
	}
	in := a.intake
	if r.action == ops.Publish {
		in = a.eventIntake
	}
	return func(hc huma.Context, next func(huma.Context)) {
		c := humafiber.UnwrapV2(hc)
		ctx, cancel := context.WithTimeout(context.Background(), requestTimeout+r.waits)
		defer cancel()
		var admitted admission
		var err error
		if admitted.caller, err = Authorize(ctx, c, a.ops, r.action); err == nil {
			var release func()
			admitted.body, release, err = in.readBody(c, limit)
			defer release()
		}
		if err == nil {
			var done func()
			admitted.caller, done, err = a.ops.TakeTurn(ctx, admitted.caller, r.action)
			defer done()
		}
		if err != nil {
			_ = writeProblem(c, a.ops.Explain(err)) // a Problem always encodes
			return
		}
		admitted.query = takeQuery(c)
		next(huma.WithContext(hc, context.WithValue(ctx, admissionKey{}, admitted)))
		if err := a.outflow.admit(c, admitted.caller); err != nil {
			_ = writeProblem(c, err)
		}
	}
}

// takeQuery keeps a request's parameters from huma, which passes over those that are unknown, empty or repeated.
func takeQuery(c *fiber.Ctx) url.Values {
	args := c.Context().QueryArgs()
	defer args.Reset()
	return parse.Values(args.All())
}

// Authorize returns the holder of a request's bearer key, if they may carry out the action on the app in its path.
func Authorize(ctx context.Context, c *fiber.Ctx, service *ops.Service, action ops.Action) (ops.Caller, error) {
	scheme, token, _ := strings.Cut(strings.TrimSpace(c.Get(fiber.HeaderAuthorization)), " ")
	if !strings.EqualFold(scheme, "bearer") {
		return ops.Caller{}, ops.ErrUnauthenticated
	}
	caller, err := service.Authenticate(ctx, strings.TrimSpace(token), action)
	if err != nil {
		return caller, err
	}
	if action != ops.Publish { // which leaves no entry
		caller.IP = ClientIP(c, service)
	}
	return caller, caller.May(action, c.Params("app"))
}

// The parameters that several routes share. They are exported for huma to see them when embedded.
type (
	// InOrg names an organisation.
	InOrg struct {
		Org string `path:"org" example:"acme"`
	}
	// InApp names an app.
	InApp struct {
		App string `path:"app" example:"acme"`
	}
	// InEnvironment narrows a call to one environment.
	InEnvironment struct {
		Environment models.Environment `query:"environment" enum:"live,test"`
	}
	// AtEndpoint names an endpoint.
	AtEndpoint struct {
		InApp
		Endpoint string `path:"eid"`
	}
	// AtEvent names an event.
	AtEvent struct {
		InApp
		Event string `path:"event_id"`
	}
)
