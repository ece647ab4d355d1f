-- Gives the mark of a pause to an endpoint that is made during one. Its maker has locked the organisation.
CREATE OR REPLACE FUNCTION doorstep.inherit_pause() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT paused FROM doorstep.orgs WHERE pk = NEW.org_pk) THEN
        NEW.paused_until := 'infinity';
    END IF;
    RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER inherit_pause BEFORE INSERT ON doorstep.endpoints FOR EACH ROW EXECUTE FUNCTION doorstep.inherit_pause();
