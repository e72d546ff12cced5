#pragma once

// In PRRTE's launcher, has the daemons started with the recorder. Does nothing in any other program.
void set_launch_agent(void);
