-- step: Note an endpoint's rest and release
ALTER TABLE doorstep.endpoints
    -- Its deliveries wait until then, for a Retry-After.
    ADD rest_until timestamptz NOT NULL DEFAULT '-infinity',
    -- Set while the retries that a hold's end made due are being brought forward: the due_at to go on from.
    ADD release_from timestamptz;

-- step: Index each organisation's endpoints in order
CREATE INDEX CONCURRENTLY endpoints_in_org ON doorstep.endpoints (org_pk, pk);

-- step: Drop the index that this replaces
DROP INDEX CONCURRENTLY IF EXISTS doorstep.endpoints_by_org;

-- step: Index the healthy endpoints
-- Adding 0 lets a query ask for this index and no other.
CREATE INDEX CONCURRENTLY endpoints_healthy ON doorstep.endpoints ((org_pk + 0))
    WHERE status = 'active' AND failing_since IS NULL AND deleted_at IS NULL;

-- after functions

-- step: Drop what the earlier functions used
DROP FUNCTION IF EXISTS doorstep.mark_waits, doorstep.choose_inline;
DROP TYPE doorstep.inline_offer;
