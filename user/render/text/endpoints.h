/* An endpoint's figures, as every report writes them. */
#pragma once

#include "profile/profile.h"
#include "render/text/figure.h"

/* Where most of its time goes: "PostgreSQL, 41 queries". */
struct figure label_of_endpoint_time(const struct profile *profile,
				     const struct endpoint *endpoint);

/* The same for all requests together. */
struct figure label_of_all_time(const struct profile *profile);

/* As figure_estimate(), but "-" for NAN. */
struct figure figure_or_dash(bool is_estimate, double value, struct figure (*write)(double));

/* With ">" if much CPU time could not be given to any endpoint. */
struct figure figure_demand(const struct profile *profile, const struct endpoint *endpoint);
