// These share one browser, and so one process.
import './sign-in';
import './answering';
import './runs';
import './safety';
