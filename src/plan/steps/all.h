// Every kind of step, for the passes that visit them all.
#pragma once

#include "plan/steps/aggregate.h"
#include "plan/steps/call.h"
#include "plan/steps/compute.h"
#include "plan/steps/exchange.h"
#include "plan/steps/join.h"
#include "plan/steps/pass_through.h"
#include "plan/steps/read.h"
#include "plan/steps/write.h"
