package redisdb

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// A right is something that Doorstep, asynq or asynqmon does in Redis. docs/services.md lists them all.
type right struct {
	// name is how a message calls it, and rules are the words of ACL SETUSER that grant it.
	name, rules string
	// example is a command that needs it. Redis is asked whether it would run it, and runs nothing.
	example string
}

// commands has an example of each command, with as many arguments as it needs.
var commands = []string{
	"DEL key", "EVAL script 0", "EVALSHA sha 0", "EXISTS key", "EXPIRE key 0", "EXPIREAT key 0", "GET key",
	"HDEL key 0", "HGET key 0", "HGETALL key", "HINCRBY key 0 0", "HMGET key 0", "HSET key 0 0", "HVALS key",
	"INCR key", "LLEN key", "LPUSH key 0", "LRANGE key 0 0", "LREM key 0 0", "PEXPIRE key 0", "PING",
	"RPOPLPUSH key key", "RPUSH key 0", "SADD key 0", "SET key 0", "SETEX key 0 0", "SISMEMBER key 0",
	"SMEMBERS key", "SREM key 0", "TIME", "ZADD key 0 0", "ZCARD key", "ZCOUNT key 0 0", "ZRANGE key 0 0",
	"ZRANGEBYSCORE key 0 0", "ZREM key 0", "ZREMRANGEBYRANK key 0 0", "ZREMRANGEBYSCORE key 0 0",
	"ZREVRANGE key 0 0", "ZSCORE key 0",
}

// ownKey is the right to the key on which the commands are tried.
var ownKey = keyRight("doorstep:*", claimKey)

var (
	keyRights = []right{
		ownKey,
		keyRight("doorstep:*", "doorstep:due:timed"),
		keyRight("doorstep:*", "doorstep:limiter:1:slots"),
		keyRight("asynq:*", "asynq:queues"),
		keyRight("asynq:*", "asynq:servers"),
		keyRight("asynq:*", "asynq:{org:any}:pending"),
		keyRight("asynq:*", "asynq:{doorstep:chores}:pending"),
	}
	channelRights = []right{
		{"PUBLISH on the channels doorstep:*", "+publish &doorstep:*", "PUBLISH doorstep:due:news 0"},
		{"SUBSCRIBE on the channels doorstep:*", "+subscribe &doorstep:*", "SUBSCRIBE doorstep:due:news"},
	}
	rights = slices.Concat(keyRights, channelRights, commandRights())
	// scripting is needed to ask about the others.
	scripting = right{name: "scripting (EVAL and EVALSHA)", rules: "+eval +evalsha"}
)

func keyRight(pattern, key string) right {
	// A script's key must be both readable and writable.
	return right{name: "the keys " + pattern, rules: "~" + pattern, example: "EVALSHA sha 1 " + key}
}

func commandRights() []right {
	all := []right{{"the command MEMORY USAGE", "+memory|usage", "MEMORY USAGE " + claimKey}}
	for _, example := range commands {
		name := strings.Fields(example)[0]
		all = append(all, right{
			name:    "the command " + name,
			rules:   "+" + strings.ToLower(name),
			example: strings.ReplaceAll(example, "key", claimKey),
		})
	}
	return all
}

// It returns the places of the commands that the user may not run, or that the server has turned off.
// A server that cannot be asked, such as the one built into doorstep dev, denies nothing.
var deniedScript = redis.NewScript(`
local denied = {}
for i = 1, redis.acl_check_cmd and #ARGV or 0 do
	local words = {}
	for word in string.gmatch(ARGV[i], '%S+') do words[#words + 1] = word end
	local known, allowed = pcall(redis.acl_check_cmd, unpack(words))
	if not (known and allowed) then denied[#denied + 1] = i - 1 end
end
return denied`)

// missingRightsError is the error for a user that lacks some.
type missingRightsError []right

func (m missingRightsError) Error() string { return m.detail() + "; " + m.advice() }

func (m missingRightsError) detail() string {
	var names []string
	for _, right := range m {
		names = append(names, right.name)
	}
	return "the Redis user may not use " + strings.Join(slices.Compact(names), ", ")
}

func (m missingRightsError) advice() string {
	var rules []string
	for _, right := range m {
		rules = append(rules, right.rules)
	}
	return "grant it with ACL SETUSER <user> " + strings.Join(slices.Compact(rules), " ")
}

// checkRights returns missingRightsError if the user lacks any. It changes nothing.
func (r *DB) checkRights(ctx context.Context) error {
	examples := make([]any, len(rights))
	for i, right := range rights {
		examples[i] = right.example
	}
	denied, err := deniedScript.Run(ctx, r.Client, nil, examples...).Int64Slice()
	if refusesScripts(err) {
		return missingRightsError{scripting}
	} else if err != nil {
		return fmt.Errorf("ask Redis about the user's rights: %w", err)
	}
	var missing missingRightsError
	for _, place := range denied {
		missing = append(missing, rights[place])
	}
	if slices.Contains(missing, ownKey) {
		// Without that key, a refusal says nothing of the command that was tried on it.
		missing = slices.DeleteFunc(missing, func(other right) bool {
			return !slices.Contains(keyRights, other) && strings.Contains(other.example, claimKey)
		})
	}
	if len(missing) > 0 {
		return missing
	}
	return nil
}

// refusesScripts reports whether an error says that EVAL or EVALSHA is forbidden or turned off.
func refusesScripts(err error) bool {
	refused := redis.IsPermissionError(err) || redis.HasErrorPrefix(err, "unknown command")
	return refused && strings.Contains(err.Error(), "'eval")
}
