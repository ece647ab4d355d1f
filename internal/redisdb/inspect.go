package redisdb

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"doorstep/models"
)

const oldestVersion = 7

// The names of the checks.
const (
	connectionCheck = "Redis connection"
	versionCheck    = "Redis version"
	rightsCheck     = "Redis rights"
	writesCheck     = "Redis writes"
	evictionCheck   = "Redis eviction"
	claimCheck      = "Redis database"
)

// Inspect checks that Redis is fit for Doorstep, and changes nothing in it. It leaves out the checks that
// an earlier finding makes pointless. If it meets another installation's claim, it waits a few seconds
// to see whether that is still renewed.
func (r *DB) Inspect(ctx context.Context) []models.Finding {
	// HELLO needs no right, unlike INFO.
	hello := redis.NewMapStringInterfaceCmd(ctx, "hello", r.Options().Protocol)
	err := r.Process(ctx, hello)
	if redis.HasErrorPrefix(err, "unknown command") || redis.HasErrorPrefix(err, "NOPROTO") {
		err = r.Ping(ctx).Err()
	}
	if err != nil {
		return []models.Finding{connectionProblem(err)}
	}
	findings := []models.Finding{models.Found(connectionCheck, "connected to database %d", r.Options().DB)}
	version := inspectVersion(hello.Val())
	if findings = append(findings, version); version.Severity == models.Fatal {
		return findings
	}
	rights := r.inspectRights(ctx)
	if findings = append(findings, rights); rights.Severity != models.Fine {
		return findings
	}
	return append(findings, r.inspectWrites(ctx), r.inspectEviction(ctx), r.inspectClaim(ctx))
}

func problem(check string, severity models.Severity, detail, advice string) models.Finding {
	return models.Finding{Check: check, Severity: severity, Detail: detail, Advice: advice}
}

const clusterAdvice = "use a single Redis, or one behind Sentinel"

// connectionProblem is fatal for what only a change of settings can mend.
func connectionProblem(err error) models.Finding {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	severity := models.Fatal
	var advice string
	switch {
	case redis.IsAuthError(err):
		advice = "correct the user and password in REDIS_URL, with special characters percent-encoded"
	case redis.IsPermissionError(err):
		advice = "grant the user that command with ACL SETUSER"
	case strings.Contains(err.Error(), "DB index is out of range"):
		advice = "use a lower database number in REDIS_URL, or raise the setting databases; " +
			"if this is Redis Cluster, " + clusterAdvice
	case strings.Contains(err.Error(), "not allowed in cluster mode"):
		advice = "Doorstep does not run on Redis Cluster: " + clusterAdvice
	case unverified:
		severity = models.Failure
		advice = "give each node a certificate for the name or address at which it is reached, " +
			"and set SSL_CERT_FILE if the authority is your own"
	default:
		severity = models.Failure
		advice = "check that Redis runs, and the host, port and scheme in REDIS_URL"
	}
	return problem(connectionCheck, severity, err.Error(), advice)
}

func inspectVersion(hello map[string]any) models.Finding {
	const upgrade = "use Redis 7 or later, or Valkey"
	switch hello["mode"] {
	case "cluster":
		return problem(versionCheck, models.Fatal, "this is Redis Cluster, on which Doorstep does not run", clusterAdvice)
	case "sentinel":
		return problem(versionCheck, models.Fatal, "this is a sentinel, which holds no data",
			"write REDIS_URL as redis+sentinel://host:26379/0?master_name=NAME")
	}
	version, _ := hello["version"].(string)
	first, _, _ := strings.Cut(version, ".")
	major, err := strconv.Atoi(first)
	if err != nil {
		return problem(versionCheck, models.Warning, "the server does not give its version", upgrade)
	}
	server := fmt.Sprint(hello["server"], " ", version)
	if major < oldestVersion {
		return problem(versionCheck, models.Warning, server+" is older than any that Doorstep is tested on", upgrade)
	}
	return models.Found(versionCheck, "%s", server)
}

func (r *DB) inspectRights(ctx context.Context) models.Finding {
	err := r.checkRights(ctx)
	if missing, ok := errors.AsType[missingRightsError](err); ok {
		return problem(rightsCheck, models.Fatal, missing.detail(), missing.advice())
	} else if err != nil {
		return problem(rightsCheck, models.Failure, err.Error(), "see the log of Redis")
	}
	return models.Found(rightsCheck, "no command, key or channel that Doorstep needs is denied")
}

func (r *DB) inspectWrites(ctx context.Context) models.Finding {
	// Redis refuses this whenever it refuses writes. Otherwise it does nothing, since the key is never set.
	err := r.SetXX(ctx, claimKey+":never-set", "", 0).Err()
	advice := "see the log of Redis"
	switch {
	case err == nil:
		return models.Found(writesCheck, "Redis takes writes")
	case redis.IsReadOnlyError(err):
		advice = "point REDIS_URL at the primary, or at the sentinels"
	case redis.IsOOMError(err):
		advice = "raise maxmemory, or free some memory in Redis"
	}
	return problem(writesCheck, models.Failure, err.Error(), advice)
}

// inspectEviction reads INFO, since hosted services forbid CONFIG.
func (r *DB) inspectEviction(ctx context.Context) models.Finding {
	info := r.InfoMap(ctx)
	if err := info.Err(); err != nil {
		return problem(evictionCheck, models.Warning, "the policy could not be read: "+err.Error(),
			"grant the user +info, or see for yourself that maxmemory-policy is noeviction")
	}
	switch policy := info.Item("Memory", "maxmemory_policy"); {
	case policy == "":
		return models.Found(evictionCheck, "the server reports no eviction policy")
	case policy == "noeviction":
		return models.Found(evictionCheck, "maxmemory-policy is noeviction")
	case info.Item("Memory", "maxmemory") == "0":
		return models.Found(evictionCheck, "maxmemory-policy is %s, but no maxmemory is set", policy)
	default:
		return problem(evictionCheck, models.Warning,
			"maxmemory-policy is "+policy+", so a full Redis may drop the ceilings' counters",
			"set maxmemory-policy to noeviction")
	}
}

func (r *DB) inspectClaim(ctx context.Context) models.Finding {
	claimed, err := r.claimedByAnother(ctx)
	if claimed && r.installation() == "" {
		return problem(claimCheck, models.Warning, "a Doorstep installation is using this Redis database",
			"if it is not this one, "+claimedAdvice)
	}
	if claimed {
		claimed, err = r.claimIsRenewed(ctx)
	}
	if err != nil {
		return problem(claimCheck, models.Failure, "the claim could not be read: "+err.Error(), "see the log of Redis")
	}
	if claimed {
		return problem(claimCheck, models.Fatal, claimedDetail, claimedAdvice)
	}
	return models.Found(claimCheck, "no other installation is using it")
}
