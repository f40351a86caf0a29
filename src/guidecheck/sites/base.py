"""What every model of a site's files shares."""

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    """Refuses unknown keys, and reads a number as text where text is wanted (`account: 1234`)."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)
