package main

import (
	"context"
	"time"
)

// How a store or a backlog is filled.
const fillBatch, fillPublishers = 500, 4

// A scenario is a named workload, and the way to run it and print its figures.
type scenario struct {
	workload
	about      string
	run        func(context.Context, workload) error
	comparable bool // Outpost can run it too
}

func scenarios() []scenario {
	const burst = 20_000
	compared := func(about string, w workload) scenario { return scenario{w, about, runLoad, true} }
	alone := func(about string, run func(context.Context, workload) error, w workload) scenario {
		return scenario{w, about, run, false}
	}
	ordered := func(name string) workload {
		return workload{name: name, orgs: 1, size: burst, orderingKeys: 1000, options: endpointOptions{Ordered: true}}
	}
	return []scenario{
		compared("20,000 events of 1 KB to 20 organisations, one a request", workload{name: "throughput", size: burst}),
		compared("2,000 events, each to ten endpoints", workload{name: "fanout", orgs: 10, endpoints: 10, size: 2000}),
		compared("50 events a second", workload{name: "latency", rate: 50, wait: time.Minute}),
		compared("a quiet organisation beside one with a backlog on a 5 s receiver",
			workload{name: "noisy", orgs: 2, size: 5000, rate: 10, slowFirstOrg: true, wait: time.Minute}),
		compared("throughput with DOORSTEP_INLINE_MAX=0", workload{name: "queued", size: burst, environment: []string{"DOORSTEP_INLINE_MAX=0"}}),
		compared("throughput in batches of 100", workload{name: "batch", size: burst, batch: 100}),
		compared("200,000 events with per_minute 1,000,000, one signature in 100 verified",
			workload{name: "sustained", size: 200_000, perMinute: 1_000_000, verifyEvery: 100}),
		compared("15,000 lifelike events of 10 KB to 200 organisations with two endpoints, which answer in about 150 ms",
			workload{
				name: "field", orgs: 200, endpoints: 2, size: 15_000, publishers: 56, lifelike: true, lean: true,
				answerIn: 150 * time.Millisecond, answerSigma: 1, outpostDeliveries: 500,
			}),

		alone("throughput to one HTTPS host", runLoad, workload{name: "https", size: burst, https: true}),
		alone("throughput to 500 HTTPS hosts", runLoad, workload{name: "https-hosts", size: burst, https: true, orgs: 500, hosts: 500}),
		alone("1,000 events of 100 KB", runLoad, workload{name: "large", size: 1000, bodyBytes: 100 << 10}),
		alone("200 events, each to 100 endpoints", runLoad, workload{name: "wide", orgs: 10, endpoints: 100, size: 200}),
		alone("throughput with idempotency keys and tags", runLoad, workload{name: "keys", size: burst, keys: true}),
		alone("throughput to one ordered endpoint, with 1,000 keys", runLoad, ordered("ordered")),
		alone("ordered, before and after 100,000 events wait behind one that fails", runStuckKey, ordered("stuck-key")),
		alone("a quiet organisation while 100 endpoints run the costliest transform on events of 1 MiB", runCostly,
			workload{name: "costly", orgs: 2, size: 5, rate: 50, wait: time.Minute}),
		alone("throughput with one attempt in five failing", runLoad, workload{name: "failing", size: burst, failEvery: 5}),
		alone("throughput with an API process and two workers", runLoad, workload{name: "workers", size: burst, workers: 2}),
		alone("the publishes of four API processes against one, with four publishers for each and commits that take 2 ms", runAPIs,
			workload{name: "apis", orgs: 400, size: burst, publishers: 4}),
		alone("throughput with Postgres and Redis 1 ms away", runLoad, workload{name: "distant", size: burst, delay: time.Millisecond}),
		alone("500 events a second over 2,000 organisations, under the default ceilings", runLoad,
			workload{name: "trickle", orgs: 2000, rate: 500, defaultLimits: true, wait: time.Minute}),

		alone("a backlog of 500,000, built while paused and then released", runDrain,
			workload{name: "drain", orgs: 1, size: 500_000, batch: fillBatch, publishers: fillPublishers, wait: 30 * time.Minute}),
		alone("recovering 100,000 events that came while the endpoint was off", runRecover,
			workload{name: "recover", orgs: 1, size: 100_000, batch: fillBatch, publishers: fillPublishers, wait: 10 * time.Minute}),
		alone("each bulk action on 1,000,000 events of 400 organisations, beside a quiet one", runBulk,
			workload{name: "bulk", orgs: 400, size: 1_000_000, batch: fillBatch, publishers: fillPublishers, rate: 50, wait: 10 * time.Minute}),
		alone("doorstep.publish from 64 transactions at once, then what it adds to one", runSQL, workload{name: "sql", size: burst, rate: 50}),
		alone("a relay with 100,000 rows in a product's own database, then with 50 a second", runRelay,
			workload{name: "relay", size: 100_000, batch: 100, publishers: fillPublishers, rate: 50}),
		alone("reading, sending again and erasing by a caller's id and by Doorstep's, among 200,000 events", runIDs,
			workload{name: "ids", orgs: 1, size: 200_000, batch: fillBatch, publishers: fillPublishers}),
		alone("200 long polls on the Events API, idle and then at 50 events a second", runPolls,
			workload{name: "polls", orgs: 200, rate: 50, wait: time.Minute}),
		alone("ten minutes of throughput on a store of 1,000,000 events, with retention at work", runSteady,
			workload{name: "steady", size: 1_000_000, duration: 10 * time.Minute}),

		alone("a quiet organisation while 300 others have backlogs on receivers that hang", runHang,
			workload{name: "hang", orgs: 300, size: 6000, rate: 10, defaultLimits: true, wait: time.Minute}),
		alone("a healthy endpoint beside one that hangs, in one organisation", runHangingSibling,
			workload{name: "hang-sibling", orgs: 1, size: 1000, rate: 10, defaultLimits: true, wait: time.Minute}),
		alone("1,000 deliveries to a receiver that is down for 10 s", runOutage,
			workload{name: "outage", orgs: 1, size: 1000, inFlight: 8, duration: 10 * time.Second}),
		alone("memory and idle CPU with 50,000, then 500,000 events for a dead receiver", runCampaign,
			workload{name: "campaign", orgs: 1, size: 500_000, batch: fillBatch, publishers: fillPublishers, defaultLimits: true, duration: time.Minute}),
		alone("throughput and connections without and with 10,000 idle organisations", runIdleOrgs,
			workload{name: "idle-orgs", size: burst, idleOrgs: 10_000}),
		alone("progress and connections with 2,000 organisations busy at once", runBusyOrgs,
			workload{name: "busy-orgs", orgs: 2000, size: 40_000, batch: 20, defaultLimits: true}),
		alone("how soon the slots of a killed process come back", runCrash, workload{name: "crash", orgs: 1, size: 30, inFlight: 3}),
		alone("pages with 10,000 and with 1,000,000 events stored, then retention's pace", runStore,
			workload{name: "store", orgs: 1, size: 1_000_000, batch: fillBatch, publishers: fillPublishers, wait: time.Hour}),

		alone("a retry of each of 20,000 organisations comes due at one moment, beside a quiet organisation", runWave,
			workload{name: "wave", orgs: 20_000, rate: 50, defaultLimits: true, retryDelays: farRetries, wait: 15 * time.Minute}),
		alone("the CPU for a retry in an organisation with 100 failing endpoints, and with 2,000", runEndpoints,
			workload{name: "endpoints", endpoints: 2000, size: 4000, rate: 5, retryDelays: farRetries}),
		alone("other organisations' retries while a hold ends on 500,000", runRelease,
			workload{name: "release", size: 500_000, bodyBytes: 100, rate: 10, defaultLimits: true, retryDelays: farRetries, duration: 5 * time.Second}),
		alone("Redis's longest script with 1,000 slots full on a 5 s receiver, beside an idle sibling", runSlots,
			workload{name: "slots", size: 5000, inFlight: 1000}),
	}
}
