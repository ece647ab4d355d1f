-- Has a worker go through an endpoint's pending deliveries when it becomes ordered, or stops being. See reorder_backlog.
CREATE OR REPLACE FUNCTION doorstep.start_reorder() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    NEW.reorder_from := '00000000000000000000000000000000';
    RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER start_reorder BEFORE UPDATE OF ordered ON doorstep.endpoints FOR EACH ROW
    WHEN (OLD.ordered <> NEW.ordered) EXECUTE FUNCTION doorstep.start_reorder();
