package otlp

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"doorstep/internal/parse"
)

const (
	variablePrefix = "OTEL_"
	protocolHTTP   = "http/protobuf"
	protocolGRPC   = "grpc"
	// queueSize holds the spans of a few full batches. The SDK's default is filled by one.
	queueSize = "8192"
)

var samplers = []string{
	"always_on", "always_off", "traceidratio", "parentbased_always_on", "parentbased_always_off", "parentbased_traceidratio",
}

// Variables are the OTEL_* variables, by name.
type Variables map[string]string

// VariablesOf picks them out of an environment.
func VariablesOf(environ map[string]string) Variables {
	variables := Variables{}
	for name, value := range environ {
		if strings.HasPrefix(name, variablePrefix) {
			variables[name] = strings.TrimSpace(value)
		}
	}
	return variables
}

// settings check the variables that the SDK does not read, or whose mistakes it does not name.
// A platform may set them for all its programs, so a value that is not supported brings a warning and stops no start.
type settings struct {
	Variables
	log *slog.Logger
}

// resolve returns where spans go, or nil if tracing is off. It leaves the variables as the SDK should read them.
func (s settings) resolve() (collector *url.URL, protocol string) {
	endpointName := s.exporterVariable("ENDPOINT")
	if !s.wanted(s.Variables[endpointName] != "") {
		return nil, ""
	}
	protocol = s.choose(s.exporterVariable("PROTOCOL"), protocolHTTP, protocolHTTP, "http/json", protocolGRPC)
	if protocol == protocolGRPC {
		s.setDefault(endpointName, "http://localhost:4317")
	} else {
		s.setDefault(endpointName, "http://localhost:4318")
	}
	collector, err := url.Parse(s.Variables[endpointName])
	if err != nil || collector.Host == "" || (collector.Scheme != "http" && collector.Scheme != "https") {
		s.warn(endpointName, errors.New("must be a URL such as http://collector:4318"), "tracing is off")
		return nil, ""
	}
	if collector.User != nil || collector.RawQuery != "" {
		s.warn(endpointName, errors.New("must have no user, password or query; use OTEL_EXPORTER_OTLP_HEADERS"), "they are not sent")
	}
	s.checkSampler()
	if propagators := s.list("OTEL_PROPAGATORS"); len(propagators) > 0 && !slices.Contains(propagators, "tracecontext") {
		s.warn("OTEL_PROPAGATORS", errors.New("must include tracecontext"), "traceparent is read, and no other header")
	}
	s.setDefault("OTEL_BSP_MAX_QUEUE_SIZE", queueSize)
	return collector, protocol
}

func (s settings) wanted(hasEndpoint bool) bool {
	if s.choose("OTEL_SDK_DISABLED", "false", "true", "false") == "true" {
		return false
	}
	if s.Variables["OTEL_CONFIG_FILE"] != "" {
		s.warn("OTEL_CONFIG_FILE", errors.New("only variables are read"), "the file is ignored")
	}
	exporters := s.list("OTEL_TRACES_EXPORTER")
	if len(exporters) == 0 {
		return hasEndpoint
	}
	wanted, effect := slices.Contains(exporters, "otlp"), "tracing is off"
	if wanted {
		effect = "only otlp is used"
	}
	for _, exporter := range exporters {
		if _, err := parse.Choice(exporter, "otlp", "none"); err != nil {
			s.warn("OTEL_TRACES_EXPORTER", err, effect)
		}
	}
	return wanted
}

func (s settings) checkSampler() {
	const ratioName = "OTEL_TRACES_SAMPLER_ARG"
	sampler := s.choose("OTEL_TRACES_SAMPLER", "parentbased_always_on", samplers...)
	text := s.Variables[ratioName]
	if text == "" || !strings.HasSuffix(sampler, "ratio") {
		return
	}
	if ratio, err := strconv.ParseFloat(text, 64); err == nil && ratio >= 0 && ratio <= 1 {
		return
	}
	s.warn(ratioName, fmt.Errorf("must be a number from 0 to 1, not %.40q", text), "1 is used")
	s.Variables[ratioName] = "1"
}

// exporterVariable returns the name that is in force: the one for traces if it is set, and else the general one.
func (s settings) exporterVariable(suffix string) string {
	if name := "OTEL_EXPORTER_OTLP_TRACES_" + suffix; s.Variables[name] != "" {
		return name
	}
	return "OTEL_EXPORTER_OTLP_" + suffix
}

func (s settings) choose(name, fallback string, choices ...string) string {
	choice, err := parse.Choice(cmp.Or(s.Variables[name], fallback), choices...)
	if err != nil {
		s.warn(name, err, fallback+" is used")
		choice = fallback
	}
	s.Variables[name] = choice
	return choice
}

func (s settings) list(name string) []string {
	return strings.Fields(strings.ToLower(strings.ReplaceAll(s.Variables[name], ",", " ")))
}

func (s settings) setDefault(name, value string) {
	s.Variables[name] = cmp.Or(s.Variables[name], value)
}

func (s settings) warn(name string, problem error, effect string) {
	s.log.Warn("a tracing variable has a value that is not supported", "name", name, "problem", problem, "effect", effect)
}
