#pragma once

namespace wireup {

// Answers requests until standard input ends or the lease runs out. It always gives 0: under srun, any other status
// would become part of the job's own record. `arguments` are those of main.
int serve_agent(char* const* arguments);

}  // namespace wireup
